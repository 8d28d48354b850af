"""The dashboard: a Streamlit page over the same runs, tables and plots as the reports."""
