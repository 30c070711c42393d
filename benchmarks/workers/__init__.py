"""These programs run in processes of their own, which the scripts start and measure."""
