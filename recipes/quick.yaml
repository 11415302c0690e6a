description: One question to every model, with the replies side by side and not compared.
roles: [panellist]
lone_model_seats: 3
verdict: none
