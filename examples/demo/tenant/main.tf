# Stands for one tenant's service. It makes only files and random values.

variable "name" {
  type = string
}

variable "dir" {
  description = "Absolute path of the folder that stands for the cloud."
  type        = string
}

variable "network_id" {
  type = string
}

variable "release" {
  type    = string
  default = "2.4"
}

variable "replicas" {
  type    = number
  default = 2
}

variable "database_size" {
  type    = string
  default = "small"
}

resource "terraform_data" "database" {
  input            = { network = var.network_id, size = var.database_size }
  triggers_replace = var.database_size
}

resource "random_password" "database" {
  length  = 24
  keepers = { database = terraform_data.database.id }
}

resource "local_file" "config" {
  filename = "${var.dir}/${var.name}.yaml"
  content  = yamlencode({ tenant = var.name, database = var.database_size, region = "eu-west" })
}

resource "terraform_data" "service" {
  input      = { release = var.release, replicas = var.replicas }
  depends_on = [local_file.config, random_password.database]
}

# Makes an apply slow enough to watch.
resource "time_sleep" "warm_up" {
  create_duration = "1s"
  triggers        = { database = terraform_data.database.id }
  depends_on      = [terraform_data.service]
}

check "redundant" {
  assert {
    condition     = var.replicas >= 2
    error_message = "A single replica cannot survive a restart."
  }
}

output "url" {
  value = "https://${var.name}.example.com"
}

output "database_password" {
  value     = random_password.database.result
  sensitive = true
}
