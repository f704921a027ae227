"""All that kdoctor believes about Helm."""
