// Compile the pages of a folder as Docusaurus does, and write each one's tree as HTML beside it.
// Usage: node compile_mdx.cjs FOLDER, with NODE_PATH naming a node_modules that has @docusaurus/mdx-loader.
const fs = require("node:fs");
const path = require("node:path");
const { compileToJSX } = require("@docusaurus/mdx-loader/lib/utils");
const { DEFAULT_PARSE_FRONT_MATTER } = require("@docusaurus/utils");

const escape = (text) => String(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

function element(name, attributes, content) {
  const written = attributes.map(([key, value]) => ` ${key}="${escape(value)}"`).join("");
  return `<${name}${written}>${content}</${name}>`;
}

// JavaScript is written as code, and a component as a custom element.
function toHtml(node) {
  const content = (node.children ?? []).map(toHtml).join("");
  if (node.type === "root") return content;
  if (node.type === "text") return escape(node.value);
  if (node.type === "element") return element(node.tagName, Object.entries(node.properties), content);
  if (!node.type.startsWith("mdxJsx")) {
    const isTableOfContents = node.type === "mdxjsEsm" && !node.position;
    return isTableOfContents ? "" : element("code", [], escape(node.value));
  }
  const attributes = node.attributes.map(({ name, value }) => [name ?? "spread", value?.value ?? value]);
  return element(/^[a-z]+$/.test(node.name ?? "") ? node.name : `x-${node.name}`, attributes, content);
}

const writeTree = () => (tree, file) => fs.writeFileSync(file.path.replace(/\.mdx?$/, ".html"), toHtml(tree));

async function main(folder) {
  const ignore = () => undefined; // The pages come without their images and their neighbours.
  const options = {
    siteDir: folder,
    staticDirs: [],
    admonitions: true,
    rehypePlugins: [writeTree],
    markdownConfig: {
      format: "mdx",
      emoji: true,
      anchors: { maintainCase: false },
      mdx1Compat: { comments: true, admonitions: true, headingIds: true },
      hooks: { onBrokenMarkdownImages: ignore, onBrokenMarkdownLinks: ignore },
    },
  };
  for (const name of fs.readdirSync(folder).filter((name) => /\.mdx?$/.test(name))) {
    const filePath = path.join(folder, name);
    const fileContent = fs.readFileSync(filePath, "utf8");
    const { frontMatter } = await DEFAULT_PARSE_FRONT_MATTER({ filePath, fileContent });
    await compileToJSX({ filePath, fileContent, frontMatter, options, compilerName: "server" });
  }
}

main(path.resolve(process.argv[2]));
