# frozen_string_literal: true

# The fixture lists the public names of numo-narray-alt 0.11.2, found by reflection.
RSpec.describe "Numo's API" do
  sections = File.read(File.join(__dir__, "fixtures/conformance/numo-api.txt")).split("\n\n").drop(1)

  def constant(path) = path.split("::").reduce(Gpuarr) { |owner, name| owner.const_get(name, false) }

  def owners(list)
    list.split.flat_map { |name| name.end_with?("*") ? [8, 16, 32, 64].map { |bits| "#{name.chop}#{bits}" } : name }
  end

  def missing(list, names, &present)
    owners(list).product(names).reject { |owner, name| present.call(constant(owner), name) }
  end

  def missing_from(heading, names)
    kind, _, list = heading.partition(" of ")
    case kind
    when "Modules" then names.reject { |name| constant(name).instance_of?(Module) }
    when "Aliases" then names.reject { |pair| pair.split("=").map { |name| constant(name) }.reduce(:equal?) }
    when "Subclasses" then names.reject { |name| constant(name).superclass == Gpuarr.const_get(list) }
    when "Constants" then missing(list, names) { |owner, name| owner.constants.include?(name.to_sym) }
    when "Singleton methods" then missing(list, names) { |owner, name| ours?(owner.singleton_class, name) }
    when "Instance methods" then missing(list, names) { |owner, name| ours?(owner, name) }
    else raise "unknown section: #{heading}"
    end
  end

  # Every object has an `inspect` and an `==`, and every class a `new`: those do not count.
  def ours?(owner, name) = owner.public_method_defined?(name) && !(Class <= owner.instance_method(name).owner)

  sections.each do |section|
    heading, names = section.split(":\n")

    it("has the #{heading.sub(/\A./, &:downcase)}") { expect(missing_from(heading, names.split)).to be_empty }
  end

  it "notices a name that is missing, private or only Ruby's" do
    found = missing_from("Instance methods of Int*", %w[sum absent puts hash])
    expect(found.map(&:last).uniq).to eq(%w[absent puts hash])
  end
end
