apiVersion: v2
name: acme-operator
description: A made-up operator, with a kdoctor gate before its install and a cleanup after its removal
version: 0.1.0
