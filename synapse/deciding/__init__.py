"""What follows a report: the person's decisions, the plan, the recheck, and comparisons."""
