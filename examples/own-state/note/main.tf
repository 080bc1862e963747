variable "path" {
  type = string
}

variable "text" {
  type = string
}

resource "local_file" "note" {
  filename = var.path
  content  = var.text
}

output "length" {
  value = length(var.text)
}
