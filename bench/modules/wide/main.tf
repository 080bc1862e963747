variable "resources" {
  type    = number
  default = 0
}

variable "lines" {
  type    = number
  default = 0
}

resource "terraform_data" "many" {
  count = var.resources
  input = "value ${count.index}"
}

resource "terraform_data" "talks" {
  provisioner "local-exec" {
    command = "seq ${var.lines}"
  }
}
