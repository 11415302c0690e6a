description: For a hard decision, with blind opinions, a challenged round, a synthesis and a critic.
roles: [panellist]
min_seats: 3
rounds: 1
challenger: true
verdict: synthesis
critic: true
task: tasks/answer
