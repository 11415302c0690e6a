description: For a yes-or-no motion. One seat argues for it and one against, they rebut, and a judge scores them.
roles: [for, against]
fixed_size: true
rounds: 1
verdict: judge
task: tasks/oxford
report:
  answer: The judgement
  agreements: Common ground
  findings: Arguments left unanswered
