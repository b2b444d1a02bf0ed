// Draws the result over the feed's network. Leaflet reads a string as HTML, so all text goes in as elements.
const data = JSON.parse(document.getElementById("data").textContent);
const many = data.features.length > 2000;
const legend = document.getElementById("legend");
legend.open = !matchMedia("(max-width: 700px)").matches;
const map = L.map("map", { preferCanvas: many, zoomSnap: 0.25, maxZoom: 19 });
new ResizeObserver(() => map.invalidateSize()).observe(map.getContainer());
let picked = null; // the legend entry that is picked out

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function details(fields) {
  const table = element("table", "");
  for (const [name, value] of fields) table.insertRow().append(element("th", name), element("td", value));
  return table;
}

function style({ geometry, colour, entry, width }) {
  const opacity = picked === null || picked === entry ? 1 : 0.08;
  if (geometry.type.endsWith("Point")) {
    return { radius: many ? 4 : 6, color: "#222", weight: 1, opacity, fillColor: colour, fillOpacity: opacity };
  }
  return geometry.type.endsWith("Polygon")
    ? { color: "#444", weight: 1, opacity, fillColor: colour, fillOpacity: opacity / 2 }
    : { color: colour, weight: picked === null ? width : picked === entry ? 6 : 3, opacity };
}

// The padding keeps a pop-up clear of the zoom buttons and the scale.
const popup = { maxWidth: Math.min(320, map.getSize().x - 120), autoPanPaddingTopLeft: [52, 10], autoPanPaddingBottomRight: [10, 50] };
const result = L.geoJSON(data.features, {
  style,
  pointToLayer: (feature, position) => L.circleMarker(position),
  onEachFeature(feature, layer) {
    if (feature.label) layer.bindTooltip(() => element("span", feature.label), { sticky: true });
    layer.bindPopup(() => details(feature.fields), popup);
    layer.on("popupopen", () => layer.closeTooltip());
  },
});
map.fitBounds(result.getBounds(), { padding: [30, 30], maxZoom: 16 });

map.createPane("network").style.zIndex = 300;
const behind = { renderer: L.canvas({ pane: "network" }), interactive: false, color: "#c8c8c8" };
const network = L.layerGroup([
  L.polyline(data.network, { ...behind, weight: 1.5 }),
  ...data.stops.map((position) => L.circleMarker(position, { ...behind, radius: 2, stroke: false, fillOpacity: 1 })),
]).addTo(map);
result.addTo(map);
for (const [lon, lat] of data.origins) {
  const icon = L.divIcon({ className: "origin", html: "★", iconSize: [30, 30] });
  L.marker([lat, lon], { icon, interactive: false, keyboard: false })
    .bindTooltip("Start", { permanent: true, direction: "top", offset: [0, -12] })
    .addTo(map);
}
L.control.scale().addTo(map);

// Nothing is fetched until the reader ticks the box.
const streets = L.tileLayer(`${data.tileHost}/{z}/{x}/{y}.png`, {
  maxZoom: 19,
  opacity: 0.6,
  attribution: '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors',
});
for (const [id, layer] of Object.entries({ network, streets })) {
  document.getElementById(id).addEventListener("change", ({ target }) => (target.checked ? layer.addTo(map) : layer.remove()));
}

const buttons = [...legend.querySelectorAll("button")];
buttons.forEach((button, entry) =>
  button.addEventListener("click", () => {
    picked = picked === entry ? null : entry;
    buttons.forEach((each, at) => each.setAttribute("aria-pressed", at === picked));
    result.setStyle(style);
    result.eachLayer((layer) => (picked === null || layer.feature.entry === picked) && layer.bringToFront());
  }),
);

// By keyboard, the controls come before the stops and lines, of which there may be thousands.
map.getContainer().prepend(document.querySelector(".leaflet-control-container"));
document.addEventListener("keydown", ({ key }) => key === "Escape" && map.closePopup(), { capture: true });
