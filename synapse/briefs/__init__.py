"""Looking up, rendering and fitting the prompts that models read."""
