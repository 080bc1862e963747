variable "dir" {
  description = "Absolute path of the folder to publish to."
  type        = string
}

variable "title" {
  description = "The page's heading."
  type        = string
  default     = "Hello"
}

resource "random_pet" "site" {}

resource "random_password" "admin" {
  length = 20
}

resource "local_file" "index" {
  filename = "${var.dir}/index.html"
  content  = "<h1>${var.title}</h1><p>${random_pet.site.id}</p>\n"
}

output "name" {
  value = random_pet.site.id
}

output "password" {
  value     = random_password.admin.result
  sensitive = true
}
