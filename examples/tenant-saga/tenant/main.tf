variable "name" {
  type = string
}

resource "random_pet" "host" {
  prefix = var.name
}

resource "random_password" "admin" {
  length = 24
}

output "url" {
  value = "https://${random_pet.host.id}.example.com"
}

output "admin_password" {
  value     = random_password.admin.result
  sensitive = true
}
