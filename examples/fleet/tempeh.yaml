# yaml-language-server: $schema=../../schema/tempeh.schema.json
name: example
defaults:
  labels: { team: platform }

x-tenant: &tenant
  module: ./modules/tenant
  labels: { role: tenant }

instances:
  network:
    module: ./modules/network
    inputs:
      cidr: 10.0.0.0/16
  acme:
    <<: *tenant
    inputs:
      name: acme
      network_id: { $output: network.id }
  globex:
    <<: *tenant
    inputs:
      name: globex
      network_id: { $output: network.id }
  initech:
    <<: *tenant
    inputs:
      name: initech
      network_id: { $output: network.id }
      own_database: true
