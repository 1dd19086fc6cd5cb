// Usage: node peer_writer.cjs URLS.jsonl FOLDER. Does the job of `write` with npm's sitemap.
const { once } = require("node:events");
const fs = require("node:fs");
const zlib = require("node:zlib");
const { SitemapAndIndexStream, SitemapStream } = require("sitemap");

const [input, folder] = process.argv.slice(2);
const root = "https://www.example.com/";

// Handing zlib one URL at a time would make this peer unfairly slow.
async function* batched(chunks) {
  let batch = [];
  for await (const chunk of chunks) {
    if (batch.push(chunk) === 1000) {
      yield batch.join("");
      batch = [];
    }
  }
  yield batch.join("");
}

function item({ loc, lastmod, images, alternates, videos, news }) {
  const result = { url: loc, lastmod };
  if (images) result.img = images.map((url) => ({ url }));
  if (alternates) result.links = Object.entries(alternates).map(([lang, url]) => ({ lang, url }));
  if (videos) result.video = videos.map(({ tags, ...video }) => ({ ...video, tag: tags }));
  if (news) {
    const { name, language, publication_date, title } = news;
    result.news = { publication: { name, language }, publication_date, title };
  }
  return result;
}

const index = new SitemapAndIndexStream({
  limit: input.includes("news") ? 1000 : 50000,
  getSitemapStream(number) {
    const name = `sitemap-${number}.xml.gz`;
    const shard = new SitemapStream({ hostname: root });
    const file = fs.createWriteStream(`${folder}/${name}`);
    require("node:stream").pipeline(shard, batched, zlib.createGzip(), file, (error) => {
      if (error) throw error;
    });
    return [root + name, shard, file];
  },
});
index.pipe(fs.createWriteStream(`${folder}/sitemap.xml`));

(async () => {
  let rest = "";
  for await (const block of fs.createReadStream(input, "utf8")) {
    const lines = (rest + block).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (!index.write(item(JSON.parse(line)))) {
        await once(index, "drain");
      }
    }
  }
  index.end();
})();
