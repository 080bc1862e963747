terraform {
  required_providers {
    restapi = { source = "hashicorp/restapi" }
  }
}

variable "url" {
  type = string
}

variable "name" {
  type = string
}

provider "restapi" {
  uri                  = var.url
  write_returns_object = true
}

# The server chooses each id, so an object that is forgotten shows as a second one.
resource "restapi_object" "first" {
  path                    = "/objects"
  data                    = jsonencode({ name = "${var.name}/first" })
  ignore_server_additions = true
}

resource "restapi_object" "second" {
  path                    = "/objects"
  data                    = jsonencode({ name = "${var.name}/second", after = restapi_object.first.id })
  ignore_server_additions = true
}

output "ids" {
  value = [restapi_object.first.id, restapi_object.second.id]
}
