# frozen_string_literal: true

require_relative "support/snippet"

RSpec.describe "The documentation" do
  Snippet.in_yard_examples.each do |snippet|
    it "is true in the example at #{snippet}" do
      expect(snippet.false_claims).to be_empty
    end
  end

  # A page may define classes or load the Numo alias, so each gets a process of its own.
  Snippet.in_pages.each_with_index do |page, index|
    it "is true in the snippets from #{page}" do
      script = "claims = Snippet.in_pages[#{index}].false_claims; abort claims.join(\"\\n\") if claims.any?"
      _, errors, status = Open3.capture3(*Scripts::RUBY, "-rgpuarr", "-r#{__dir__}/support/snippet", "-e", script)
      expect(status).to be_success, errors
    end
  end

  it "would be caught in a false claim" do
    snippet = Snippet.new("page.md", 7, ["a = Int32[1, 2] # => Int32[1, 2]", "a.sum # => 4", "a[2] # => IndexError"])

    expect(snippet.false_claims).to eq(["page.md:8 gives 3, not 4"])
  end

  it "links only to files that exist" do
    links = Dir.glob("{*.md,{bench,docs}/**/*.md}", base: Snippet::ROOT).flat_map do |page|
      targets = File.read(File.join(Snippet::ROOT, page)).gsub(/```.*?```|`.*?`/m, "").scan(/\]\((?!https?:)([^)#]+)/)
      targets.map { File.expand_path("../#{_1.first}", File.join(Snippet::ROOT, page)) }
    end

    expect(links).to all(satisfy { File.exist?(_1) })
  end
end
