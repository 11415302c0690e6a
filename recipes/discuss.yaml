description: Explore an open question at a round table, speaking in turn, with no verdict.
roles: [speaker]
lone_model_seats: 3
rounds: 1
turns: true
verdict: none
