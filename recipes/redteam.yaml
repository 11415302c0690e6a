description: Attack a plan from three sides, test the attacks in a round, and rank them.
roles: [attacker, insider, sceptic]
rounds: 1
verdict: synthesis
task: tasks/redteam
report:
  agreements: Attacks that several seats stand behind
  findings: Attacks from one seat alone
