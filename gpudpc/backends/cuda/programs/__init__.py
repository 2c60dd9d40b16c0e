"""The Triton programs. Each runs once for every block of its grid."""
