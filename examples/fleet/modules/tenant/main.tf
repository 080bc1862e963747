variable "name" {
  type = string
}

variable "network_id" {
  type = string
}

variable "release" {
  type    = string
  default = "1"
}

variable "own_database" {
  type    = bool
  default = false
}

resource "terraform_data" "app" {
  input = { name = var.name, network = var.network_id, release = var.release }
}

resource "terraform_data" "database" {
  count            = var.own_database ? 1 : 0
  triggers_replace = var.release
}

# Stands for a release that plans well and fails when it is applied.
resource "terraform_data" "health_check" {
  triggers_replace = terraform_data.app.output

  provisioner "local-exec" {
    command     = "test \"$RELEASE\" != bad"
    environment = { RELEASE = var.release }
  }
}

output "url" {
  value = "https://${var.name}.example.com"
}
