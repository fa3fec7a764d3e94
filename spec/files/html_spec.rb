# frozen_string_literal: true

RSpec.describe "An array as HTML" do
  def rows(array) = array.to_html.scan(%r{<tr>(.*?)</tr>}).map { |(row)| row.scan(%r{<t[dh]>(.*?)</t[dh]>}).flatten }

  it "is a table with a caption, for IRuby" do
    array = Gpuarr::DFloat[[1, 2.5], [3, 1e-7]]

    expect(rows(array)).to eq([["", "0", "1"], %w[0 1 2.5], %w[1 3 1e-07]])
    expect(array.to_iruby).to match(["text/html", include("<caption>#{Gpuarr::DFloat} [2, 2]</caption>")])
  end

  it "shows the ends of long axes, and labels rows with all the outer indices" do
    table = rows(Gpuarr::Int32.new(3, 4, 100).seq)

    expect(table.map(&:size)).to eq([12] * 12)
    expect(table.map(&:first).values_at(1, 5, 6, 7)).to eq(["0, 0", "1, 0", "&vellip;", "1, 3"])
    expect(table.last).to eq(["2, 3", *"1100".."1104", "&hellip;", *"1195".."1199"])
  end

  it "shows vectors, scalars, and arrays without values" do
    expect([rows(Gpuarr::Bit[0, 1]).last, rows(Gpuarr::DFloat.cast(2))]).to eq([["", "0", "1"], [["2"]]])
    expect([Gpuarr::DFloat.new(2), Gpuarr::DFloat.zeros(0, 2)].map(&:to_html)).to all(include("(empty)</caption>\n</t"))
  end

  it "keeps text as text, and brief" do
    cells = rows(Gpuarr::RObject["<script>&'", "x" * 1000]).last

    expect(cells).to eq(["", "&quot;&lt;script&gt;&amp;&#39;&quot;", "&quot;#{"x" * 59}..."])
  end

  it "fetches only what it shows" do
    large = (Gpuarr::DFloat.new(1000, 1000).seq * 2).to_device(Gpuarr.device)
    counts = stats_of { expect(rows(large)[2].first(3)).to eq(%w[1 2000 2002]) }

    expect(counts.values_at(:bytes_allocated, :bytes_transferred)).to all(be <= 100 * 8)
  end
end
