"""The public functions. Each joins the parts above it into one job."""
