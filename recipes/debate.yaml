description: Three views of a problem in a codebase (the code, the design, common practice), then a synthesis.
roles: [explore, general, research]
reads_project: true
verdict: synthesis
