"""Import and export other toolkits' models.

Their models differ from ours only in settings and names, so they run on our network.
"""
