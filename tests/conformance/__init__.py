"""kdoctor's predictions, held against what Helm, Flux and Argo CD really do."""
