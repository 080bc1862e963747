variable "file" {
  type = string
}

resource "random_pet" "name" {}

resource "local_file" "page" {
  filename = var.file
  content  = random_pet.name.id
}
