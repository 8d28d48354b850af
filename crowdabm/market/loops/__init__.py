"""The optional feedback loops. Each reads its table of the scenario, and acts after a round."""
