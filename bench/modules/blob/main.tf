variable "resources" {
  type = number
}

variable "hashes" {
  description = "Each adds 176 bytes that hardly compress to every resource's state."
  type        = number
}

variable "mark" {
  type    = string
  default = ""
}

resource "terraform_data" "ballast" {
  count = var.resources
  input = join("", [for n in range(var.hashes) : base64sha512("${count.index} ${n}")])
}

resource "terraform_data" "mark" {
  input = var.mark
}
