"""Tables and reports, as text and as HTML."""
