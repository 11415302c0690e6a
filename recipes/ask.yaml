description: One question to every model, then a synthesis of where they agree and differ.
roles: [panellist]
lone_model_seats: 3
reads_project: true
verdict: synthesis
task: tasks/answer
