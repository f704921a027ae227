"""What Argo CD makes of Applications and ApplicationSets."""
