description: Explore an open question at a round table, speaking in turn, with no verdict.
roles: [practitioner, historian, questioner]
rounds: 1
turns: true
verdict: none
