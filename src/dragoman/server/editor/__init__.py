"""The routes behind the page's editor, in which a person reviews a document.

The browser keeps the document, its rows and the edits, and sends what each request needs. So the server remembers
nothing between two requests, and a restart loses nothing. These routes serve the page alone, and may change with it.
"""
