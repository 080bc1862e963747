export type ToolName = 'tofu' | 'terraform' | 'temporal';

/** A `.zip` or `.tar.gz` archive with the program at its top. */
export interface Release {
  url: string;
  sha256: string;
}

/** The version of a program that Tempeh installs when there is none on PATH. */
export interface Pin {
  title: string;
  version: string;
  condaPackage: string;
  /** The makers' own builds, by Node's `platform-arch`. */
  releases: Record<string, Release>;
  /** Where people learn to install it themselves. */
  instructions: string;
}

const TOFU = '1.11.5';
const TEMPORAL = '1.7.0';

function tofu(platform: string, sha256: string): Release {
  return {
    url: `https://github.com/opentofu/opentofu/releases/download/v${TOFU}/tofu_${TOFU}_${platform}.zip`,
    sha256,
  };
}

function temporal(platform: string, sha256: string): Release {
  const file = `temporal_cli_${TEMPORAL}_${platform}.tar.gz`;
  return { url: `https://github.com/temporalio/cli/releases/download/v${TEMPORAL}/${file}`, sha256 };
}

export const PINS: Record<ToolName, Pin> = {
  tofu: {
    title: 'OpenTofu',
    version: TOFU,
    condaPackage: 'opentofu',
    instructions: 'https://opentofu.org/docs/intro/install/',
    releases: {
      'linux-x64': tofu('linux_amd64', '901121681e751574d739de5208cad059eddf9bd739b575745cf9e3c961b28a13'),
      'linux-arm64': tofu('linux_arm64', '1b79f8fe3cbf7ac0540507bb6bd0ecab1675c78393bbf492867eaabb79840eec'),
      'darwin-x64': tofu('darwin_amd64', '511d2b9953971b686eea76e86b316e80b7187ad467edfc7e08f7ab05c225b075'),
      'darwin-arm64': tofu('darwin_arm64', 'ce81702643dcdea497259b4de4639d9ee73746560683b9d2b778aae8f7d62827'),
    },
  },
  terraform: {
    title: 'Terraform',
    version: '1.15.5',
    condaPackage: 'terraform',
    instructions: 'https://developer.hashicorp.com/terraform/install',
    releases: {},
  },
  temporal: {
    title: 'the Temporal CLI',
    version: TEMPORAL,
    condaPackage: 'temporalio-cli',
    instructions: 'https://docs.temporal.io/cli',
    releases: {
      'linux-x64': temporal('linux_amd64', '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed'),
      'linux-arm64': temporal('linux_arm64', 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3'),
      'darwin-x64': temporal('darwin_amd64', 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c'),
      'darwin-arm64': temporal('darwin_arm64', '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda'),
    },
  },
};
