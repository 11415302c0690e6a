"""The models on offer: their list, health and scores."""
