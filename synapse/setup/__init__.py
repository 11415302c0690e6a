"""What comes before a debate: setting up a project and its agents, and finding out which models work."""
