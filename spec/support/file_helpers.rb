# frozen_string_literal: true

require "pathname"
require "stringio"
require "tmpdir"
require "zlib"

RSpec.shared_context "with files" do
  around do |example|
    Dir.mktmpdir do |folder|
      @folder = Pathname(folder)
      example.run
    end
  end

  attr_reader :folder

  def fixture(name) = File.expand_path("../fixtures/files/#{name}", __dir__)

  def facts(data) = data.is_a?(Hash) ? data.transform_values { facts(_1) } : [data.class, data.shape, data.to_a]

  def bytes_of(data, **options) = Gpuarr.save(StringIO.new, data, **options).string.b

  def file_of(bytes) = folder.join("file").tap { _1.binwrite(bytes) }

  def npy(header, elements = "") = ["\x93NUMPY\2\0", header.bytesize, header, elements].pack("a*Va*a*")

  def npy_claiming(length) = npy("{'descr': '|u1', 'fortran_order': False, 'shape': (#{length},)}")
end
