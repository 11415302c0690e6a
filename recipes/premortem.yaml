description: Suppose that a plan has failed, let each seat tell how, and compare the causes.
roles: [mourner]
lone_model_seats: 3
verdict: synthesis
task: tasks/premortem
report:
  agreements: Causes in several stories
  findings: Causes in one story alone
  reasoning: How it failed, as each seat imagined it
