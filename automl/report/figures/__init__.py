"""The figures of the report and the dashboard. Plotly reads labels as HTML, so users' text is escaped."""
