description: Review a diff or a document for correctness, security and operations.
roles: [correctness, security, operations]
reads_project: true
choices: [accept, revise, block]
verdict: synthesis
verify: true
task: tasks/review
