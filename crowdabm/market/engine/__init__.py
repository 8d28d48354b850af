"""Workers as rows of columns, and the work that they do. It knows no agent and no model."""
