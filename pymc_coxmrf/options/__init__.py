"""Every option, declared once for Python and the command line. Nothing heavy is imported here."""
