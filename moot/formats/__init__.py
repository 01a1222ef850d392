"""TrustAgent's and LangFuzz's files, and the catalogue that opens a domain in any format."""
