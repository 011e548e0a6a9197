"""What people read: Allure, charts, videos, Markdown and JUnit."""
