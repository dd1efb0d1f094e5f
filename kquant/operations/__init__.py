"""One module per subcommand: an image in, a result out."""
