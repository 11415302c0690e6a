description: For a yes-or-no motion, one seat argues for and one against, and a judge scores them.
roles: [for, against]
fixed_size: true
rounds: 1
verdict: judge
task: tasks/oxford
report:
  answer: The winning case
  agreements: Common ground
  findings: Arguments left unanswered
