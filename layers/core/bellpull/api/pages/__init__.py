"""What recipients touch: the unsubscribe and preference pages, and the inbox bell."""
