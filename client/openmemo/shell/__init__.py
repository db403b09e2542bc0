"""Reading a command line as a shell would. Nothing is run, and no file is read."""
