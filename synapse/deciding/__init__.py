"""What follows a report: the person's decisions, the plan, and comparisons."""
