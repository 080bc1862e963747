variable "size" {
  type = number
}

resource "random_id" "entry" {
  count       = var.size
  byte_length = 8
}
