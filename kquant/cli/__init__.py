"""The programs `kquant` and `kquant-pngquant`: their arguments, reports and exit codes."""
